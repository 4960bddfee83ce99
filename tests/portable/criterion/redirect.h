/* Lets a test read what it has written to stderr. */
#pragma once

#include <stdio.h>

void cr_redirect_stderr(void);
FILE *cr_get_redirected_stderr(void);
