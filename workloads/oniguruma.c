/* Oniguruma compiles patterns of several kinds, and finds all their matches in a text. */
#include "oniguruma.h"
#include "workload.h"

static const char *const PATTERNS[] = {
    "\\b[aeiou]\\w{3,6}\\b",
    "(?i)Q[A-M]+|[XYZ]{2}",
    "(\\w)\\w*\\1\\s",
    "^(?<first>\\S+)(?: \\S+){2,5}?$",
    "(?<=[st] )(?!a)[a-p]+(?=\\s[q-z])",
    "(?:[b-df-hj-np-tv-z]+[aeiou]){3}",
    "\\p{Lower}{9,}+\\n",
};

static int count_matches(const char *pattern, const OnigUChar *text, const OnigUChar *end, uint32_t *sum) {
    const OnigUChar *source = (const OnigUChar *)pattern;
    regex_t *regex;
    OnigErrorInfo error;
    REQUIRE(onig_new(&regex, source, source + strlen(pattern), ONIG_OPTION_NONE, ONIG_ENCODING_UTF8,
                     ONIG_SYNTAX_DEFAULT, &error) == ONIG_NORMAL);
    OnigRegion *region = onig_region_new();
    int matches = 0, found;
    for (const OnigUChar *at = text; (found = onig_search(regex, text, end, at, end, region, ONIG_OPTION_NONE)) >= 0;) {
        REQUIRE(region->beg[0] == found && region->end[0] > found);
        *sum = checksum(*sum, region->end, (size_t)region->num_regs * sizeof *region->end);
        at = text + region->end[0];
        matches++;
    }
    REQUIRE(found == ONIG_MISMATCH);
    onig_region_free(region, 1);
    onig_free(regex);
    return matches;
}

int main(int argc, char **argv) {
    size_t size = 200000 * (size_t)work_size(argc, argv);
    const OnigUChar *text = (const OnigUChar *)sample_text(size);
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    REQUIRE(onig_initialize(&encoding, 1) == ONIG_NORMAL);
    for (size_t i = 0; i < sizeof PATTERNS / sizeof *PATTERNS; i++) {
        uint32_t sum = 0;
        int matches = count_matches(PATTERNS[i], text, text + size, &sum);
        printf("pattern %zu: %d matches, %08x\n", i, matches, sum);
    }
    return 0;
}
