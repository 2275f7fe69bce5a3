static inline __attribute__((always_inline)) int forced(int given, int mode) {
  int twice = given * 2;
  if (mode) twice += mode;
  return twice;
}

int main(int count, char **words) {
  return forced(count + 20, 5) - 47;
}
