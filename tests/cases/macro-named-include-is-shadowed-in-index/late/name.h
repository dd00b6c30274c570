#define CALLED first
