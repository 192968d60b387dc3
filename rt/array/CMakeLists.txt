corbel_layer(array
  SOURCES access.cpp aggregated.cpp alignment.cpp assign.cpp blueprint.cpp dimension.cpp distribute.cpp domain.cpp
          domain_loop.cpp exchange.cpp finder.cpp gather.cpp halo.cpp halo_exchange.cpp halo_plan.cpp held_array.cpp
          index_array.cpp index_plan.cpp layout.cpp lifetime.cpp local_array.cpp locate.cpp open_share.cpp
          owner_table.cpp part.cpp plan_use.cpp planner.cpp segments.cpp selection.cpp share.cpp staging.cpp
          statements.cpp table.cpp transfer.cpp view.cpp npy/disk.cpp npy/header.cpp npy/pieces.cpp npy/save_load.cpp
  USES corbel_comm)
# At -O3 GCC 12 cannot see that a small_vector whose elements are in its own buffer has no more than fit there.
target_compile_options(corbel_array PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
