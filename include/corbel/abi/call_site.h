/* Sites for code whose compiler passes no file and line. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_CALL_SITE_H
#define CORBEL_ABI_CALL_SITE_H

#include "site.h"

/* The site of the call that returns to `return_address`, by the line table of its executable or library. Without such a
 * table, or without libdw, the file is "MODULE+0xOFFSET" and the line is 0. An address in no module has the unknown
 * site. An address keeps its first answer, even if its library is unloaded.
 *
 * From any thread, also before corbel_init. The first call for an address reads files, and needs 512 KiB of stack; a
 * later one takes no lock. */
CORBEL_API corbel_site corbel_site_of_call(const void* return_address) CORBEL_NOEXCEPT;

/* A site's file, which is valid for the life of the process, and its line, which is 0 if unknown. From any thread, also
 * before corbel_init; they never block. */
CORBEL_API const char* corbel_site_file(corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API uint32_t corbel_site_line(corbel_site site) CORBEL_NOEXCEPT;

#endif
