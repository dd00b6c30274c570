typedef int Rate;
