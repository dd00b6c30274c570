#pragma once
#define signals public
class Lamp {
public:
  explicit Lamp(int &power);
  ~Lamp();
  int level() const;
  Lamp &dim(int by = 1);
signals:
  void toggled(bool on);

private:
  int &power_;
};
