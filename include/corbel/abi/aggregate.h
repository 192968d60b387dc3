/* Sending many small operations as few messages. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_AGGREGATE_H
#define CORBEL_ABI_AGGREGATE_H

#include "comm.h"
#include "site.h"
#include "status.h"

#endif
