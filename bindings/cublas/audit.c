/* For LD_AUDIT. Some programs, such as JAX, find cuBLAS's routines with dlsym, which a preloaded library cannot answer.
   The loader shows this file each such lookup, and it substitutes the drop-in's routine. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): the C library asks for it */
#include <link.h>
#include <string.h>

static struct link_map* drop_in;

static int is_named(const struct link_map* map, const char* start) {
  const char* const slash = strrchr(map->l_name, '/');
  return strncmp(slash == NULL ? map->l_name : slash + 1, start, strlen(start)) == 0;
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

/* A cookie begins as the object's map. */
unsigned la_objopen(struct link_map* map, Lmid_t space, uintptr_t* cookie __attribute__((unused))) {
  if (space != LM_ID_BASE) return 0;
  if (drop_in == NULL && is_named(map, "libtilegemm_cublas.so")) drop_in = map;
  return is_named(map, "libcublas.so") || is_named(map, "libcublasLt.so") ? LA_FLG_BINDTO : 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr, readability-non-const-parameter): the loader's interface */
static uintptr_t dynamic_entry(const struct link_map* map, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = map->l_ld;
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return entry->d_un.d_val;
}

/* dlsym cannot be called from here. The drop-in is linked with a hash table of the old kind, which counts its symbols.
 */
static uintptr_t find_in_drop_in(const char* name) {
  const Elf64_Sym* const symbols = (const Elf64_Sym*)dynamic_entry(drop_in, DT_SYMTAB);
  const char* const names = (const char*)dynamic_entry(drop_in, DT_STRTAB);
  const Elf64_Word count = ((const Elf64_Word*)dynamic_entry(drop_in, DT_HASH))[1];
  for (const Elf64_Sym* symbol = symbols; symbol < symbols + count; ++symbol) {
    if (symbol->st_value != 0 && strcmp(names + symbol->st_name, name) == 0) return drop_in->l_addr + symbol->st_value;
  }
  return 0;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned index __attribute__((unused)), uintptr_t* asker, uintptr_t* definer,
                       unsigned* flags, const char* name) {
  if (drop_in == NULL || (*flags & LA_SYMB_DLSYM) == 0 || *asker == (uintptr_t)drop_in) return symbol->st_value;
  const struct link_map* const library = (const struct link_map*)*definer;
  const char* const soname = (const char*)dynamic_entry(library, DT_STRTAB) + dynamic_entry(library, DT_SONAME);
  if (strcmp(soname, "libcublas.so." CUBLAS_MAJOR) != 0 && strcmp(soname, "libcublasLt.so." CUBLAS_MAJOR) != 0)
    return symbol->st_value;
  const uintptr_t ours = find_in_drop_in(name);
  return ours == 0 ? symbol->st_value : ours;
}
/* NOLINTEND(performance-no-int-to-ptr, readability-non-const-parameter) */
