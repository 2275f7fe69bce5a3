/* Memory for the random loops: three areas, each between two unmapped pages. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { AREA = 1 << 16 };

void *take(uint32_t area, uint32_t bytes, uint32_t is_at_start) {
    static char *areas[3];
    if (!areas[area]) {
        char *all = mmap(0, 3 * AREA, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (all == MAP_FAILED || mprotect(all + AREA, AREA, PROT_READ | PROT_WRITE)) abort();
        areas[area] = all + AREA;
    }
    if (bytes > AREA) abort();
    return areas[area] + (is_at_start ? 0 : AREA - bytes);
}
