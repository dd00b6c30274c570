#pragma once
struct Widget {};
