/* Variables that unoptimised code has no more use for when `stop` is called. */
struct big { long first, rest[8]; };

void stop(void) {}

static long busy(long a, long b, long c) { return (a * b + c) / (a | 1) + (b ^ c) % 7; }

struct big work(struct big given, int count) {
    struct big made = given;
    int squares[count];
    for (int i = 0; i < count; i++)
        squares[i] = i * i;
    made.first = busy(given.first, count, squares[1]);
    stop();
    return made;
}

int main(void) {
    struct big given = {5, {6, 7}};
    return work(given, 3).first != 5;
}
