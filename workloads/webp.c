/* libwebp encodes a picture with and without loss, and decodes it again. */
#include "src/webp/decode.h"
#include "src/webp/encode.h"
#include "workload.h"

enum { WIDTH = 640, STRIDE = 3 * WIDTH, DECODINGS = 4 };

/* Gradients, rings and tiles under a little noise, so that every kind of prediction has work. */
static uint8_t *sample_picture(int height) {
    uint8_t *picture = malloc((size_t)height * STRIDE), *at = picture;
    REQUIRE(picture);
    uint64_t state = 1;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < WIDTH; x++) {
            uint32_t noise = (x / 48 + y / 40) % 3 ? next_random(&state) % 8 : 0;
            *at++ = (uint8_t)((x + 2 * y) / 5 + noise);
            *at++ = (uint8_t)((x * x + y * y) / 700 + noise);
            *at++ = (uint8_t)((x / 24 ^ y / 24) * 37);
        }
    }
    return picture;
}

static void decode(const char *name, const uint8_t *packed, size_t length, int height, const uint8_t *exact) {
    size_t size = (size_t)height * STRIDE;
    uint8_t *back = malloc(size);
    REQUIRE(length && back);
    for (int i = 0; i < DECODINGS; i++) REQUIRE(WebPDecodeRGBInto(packed, length, back, size, STRIDE));
    REQUIRE(!exact || !memcmp(exact, back, size));
    printf("%s: %zu bytes, %08x, pixels %08x\n", name, length, checksum(0, packed, length), checksum(0, back, size));
    free(back);
}

int main(int argc, char **argv) {
    int height = 96 * work_size(argc, argv);
    uint8_t *picture = sample_picture(height), *packed;
    size_t length = WebPEncodeRGB(picture, WIDTH, height, STRIDE, 80, &packed);
    decode("lossy", packed, length, height, NULL);
    length = WebPEncodeLosslessRGB(picture, WIDTH, height, STRIDE, &packed);
    decode("lossless", packed, length, height, picture);
    return 0;
}
