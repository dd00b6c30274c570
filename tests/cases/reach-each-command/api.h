void connect(void);
