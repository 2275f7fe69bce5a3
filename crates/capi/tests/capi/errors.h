/* What the test programs do with an error. */
#include <chordal.h>
#include <stdio.h>
#include <stdlib.h>

/* There must be none. */
static void check(chordal_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", chordal_error_message(error));
        exit(1);
    }
}

/* There must be one. */
static void show(chordal_error *error) {
    puts(chordal_error_message(error));
    chordal_error_free(error);
}
