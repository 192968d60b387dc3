! Runs every check that ends normally. The argument is the seed of the random sections.
! No coarray is a module's, since gfortran 15 and 16 cannot compile or link a put to one.
program checks
  use collectives
  use components
  use ordering
  use sections
  use support
  use teams
  use values
  implicit none
  character(20) :: argument
  call get_command_argument(1, argument)
  read (argument, *) seed
  call check_values()
  call check_sections()
  call check_components()
  call check_ordering()
  call check_collectives()
  call check_teams()
  sync all
  if (this_image() == 1) print '(a,i0)', 'passed on ', num_images()
end program
