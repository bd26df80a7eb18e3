set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(NOT MPI_FOUND)
  return()
endif()

add_executable(sample_mpi_covariance covariance.cpp)
target_link_libraries(sample_mpi_covariance PRIVATE cvx::cvx MPI::MPI_CXX)
if(CVX_BUILD_TESTS)
  add_test(NAME sample.mpi_covariance
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:sample_mpi_covariance>)
  # Open MPI stays on this host, and starts in a container with one core and only root.
  set(environment "POCL_DEVICES=pthread pthread"
      OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  set_tests_properties(sample.mpi_covariance PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endif()
