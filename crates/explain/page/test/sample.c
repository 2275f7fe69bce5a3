// More values than registers round a loop with a call in it.

unsigned escape(unsigned byte, const char *why);

static unsigned rotate(unsigned word, int bits) { return word << bits | word >> (32 - bits); }

unsigned checksum(const unsigned char *data, int length, unsigned *counts) {
    unsigned a = 1, b = 2, c = 3, d = 4;
    for (int i = 0; i < length; i++) {
        unsigned byte = data[i];
        if (byte > 127)
            byte = escape(byte, "not ASCII");
        counts[byte]++;
        a += byte * b;
        b = rotate(b ^ a, 7);
        c += a / (d | 1);
        d ^= c >> (byte & 7);
    }
    return a + b + c + d;
}
