# The programs of docs/tutorial.md.
foreach(program collatz classify)
  yoke_add_job(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE yoke_warnings)
endforeach()
