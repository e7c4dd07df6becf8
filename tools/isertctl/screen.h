/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_SCREEN_H
#define ISERTCTL_SCREEN_H

#include <stdbool.h>

void screen_open(void);
void screen_clear(void);
int screen_rows(void);
int screen_width(void);
void screen_print(char *text);
bool screen_wait(double seconds);

#endif /* ISERTCTL_SCREEN_H */
