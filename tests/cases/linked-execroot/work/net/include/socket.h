#pragma once
struct Socket {};
