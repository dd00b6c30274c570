#pragma once
#include "config.h"
extern Rate rate;
