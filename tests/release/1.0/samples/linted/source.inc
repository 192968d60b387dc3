template <class Body> void each(int n, Body body) { body(n); }
template <class Body> void each_on_device(int n, Body body) { body(n); }
int total;
void f() {
  each(9, [](int i) { total += i; });
  each_on_device(9, [](int i) { return i; });
}
