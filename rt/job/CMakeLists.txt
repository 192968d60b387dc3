corbel_layer(job SOURCES checker.cpp exits.cpp final_report.cpp gather.cpp job.cpp meter.cpp profile_answer.cpp
                     task_answer.cpp undertaker.cpp whole_profile.cpp
             USES corbel_array corbel_comm corbel_gpu corbel_jit corbel_leakcheck corbel_profile)
