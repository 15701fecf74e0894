# Tests of the doctor.
