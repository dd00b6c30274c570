extern char clock_rate;
