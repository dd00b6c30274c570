#pragma once
int tick();
