corbel_layer(job SOURCES final_report.cpp job.cpp USES corbel_comm corbel_leakcheck)
