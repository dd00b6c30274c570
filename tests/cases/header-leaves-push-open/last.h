#pragma once
extern int last;
