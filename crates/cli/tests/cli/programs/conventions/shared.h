// What both sides of a call agree on. CONVENTION is the attribute under test, and IS_<name> is defined for it.
#define CC __attribute__((CONVENTION))

struct Three { char c[3]; };
struct Floats { float a, b; };
struct Pair { long a; double b; };
struct Large { long a[5]; };
typedef float Vector __attribute__((vector_size(16)));
typedef short Short __attribute__((vector_size(4)));

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) \
    X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27)
#define PARAMETER(n) , long p##n

typedef CC long Step(void *, long, long, long, long, long, long, long, long, long, long, long);

extern "C" {
int printf(const char *, ...);
extern volatile long numbers[28];
extern volatile Vector vectors[28];
void scramble();

CC long many(long first EACH(PARAMETER));
CC double mixed(char a, double b, int c, float d, short e, double f, bool g, long h, float i);
CC __int128 wide(int a, __int128 b);
CC long double extended(int a, long double b);
CC Vector vector(Vector a, int b, Short c, Vector d, Vector e);
CC Short short_vector(Short a);
CC Floats small_structs(Three a, Floats b, Pair c);
CC Large large_result(long a);
CC long large_argument(int a, Large b);
CC double variadic(double first, int count, ...);
CC long reads_usual_list(__builtin_va_list *list);
CC long busy(long n);
CC void only_calls();
CC long ends_in_usual_call(long n);
long ends_in_special_call(long n);
CC long with_odd_frame(int n);
CC void throws(int n);
CC int catches(int n);
CC long step(void *, long, long, long, long, long, long, long, long, long, long, long);
}
