extern int clock_rate;
