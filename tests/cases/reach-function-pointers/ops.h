typedef int (*op)(void);
struct ops { const char *name; op open; op close; };
extern op handlers[2];
