#pragma once
#pragma clang attribute Rare.push(__attribute__((cold)), apply_to = function)
