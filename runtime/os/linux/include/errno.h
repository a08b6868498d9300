#pragma once

#define errno (*__errno_location())

int *__errno_location(void);
