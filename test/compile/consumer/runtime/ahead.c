/* A user's C program that fills the cache, as the build of a container would. */
#include <stdio.h>
#include <tilegemm/tilegemm.h>

int main(void) {
  const tilegemm_matrix any = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, NULL, 0, 0, 0);
  const tilegemm_policy policy = tilegemm_policy_of(TILEGEMM_SIMT);
  tilegemm_options options = tilegemm_default_options();
  options.policy = &policy;
  const tilegemm_status status = tilegemm_precompile(&any, &any, &any, &options, 80);
  puts(status.message);
  return status.code;
}
