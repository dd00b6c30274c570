#pragma GCC diagnostic push
