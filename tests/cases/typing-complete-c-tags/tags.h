struct point { int x; };
union payload { int y; };
enum phase { EARLY };
