# The programs of docs/tutorial.md.
foreach(program collatz logistic)
  yoke_add_job(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE yoke_warnings)
endforeach()
