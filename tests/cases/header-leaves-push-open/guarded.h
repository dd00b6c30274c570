#pragma once
#pragma GCC  diagnostic  push
#pragma GCC diagnostic error "-Wshadow"
