#include "lib/widget.h"
Widget widget;
