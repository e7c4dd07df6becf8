/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_MODULE_H
#define ISERTCTL_MODULE_H

#include "files.h"

bool module_describe_loaded(char text[TEXT_SIZE]);
bool module_describe_installed(char text[TEXT_SIZE]);
void module_check_loadable(void);
bool module_load(void);

#endif /* ISERTCTL_MODULE_H */
