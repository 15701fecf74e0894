# The commands that check a set-up: yoke doctor and yoke config.

yoke_add_gtest(doctor_test SOURCES diagnosis_test.cpp LINK yoke_runtime yoke_internals)
# Not yoke_command, which has a main().
set(tools ${PROJECT_SOURCE_DIR}/tools)
target_sources(doctor_test PRIVATE ${tools}/doctor/diagnosis.cpp ${tools}/doctor/pci.cpp ${tools}/table.cpp)
target_include_directories(doctor_test PRIVATE ${tools})

yoke_add_pytest(config)
yoke_add_pytest(doctor)
