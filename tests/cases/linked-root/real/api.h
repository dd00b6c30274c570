int fetch(void);
