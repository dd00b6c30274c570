#pragma once
struct Timer {};
