void first(void);
void second(void);
void third(void);
