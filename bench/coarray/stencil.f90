! Jacobi's iteration on a square, with a five-point stencil. Each image has some columns, so a halo is contiguous.
program stencil
  use, intrinsic :: iso_fortran_env, only: real64
  use measure
  implicit none

  integer, parameter :: n = 256, steps = 1000
  real(real64), parameter :: angle = acos(-1.0_real64) / (n + 1)
  ! The start is an eigenvector of a step, and this is its eigenvalue.
  real(real64), parameter :: decay = (cos(2 * angle) + cos(3 * angle)) / 2
  ! Two generations, so that a step needs one synchronisation.
  real(real64), allocatable :: u(:, :, :)[:], initial(:, :)
  integer, allocatable :: neighbours(:)
  type(stopwatch) :: watch
  integer :: me, columns, step, new, i, j

  call require(mod(n, num_images()) == 0, 'the images divide the columns')
  me = this_image()
  columns = n / num_images()
  neighbours = pack([me - 1, me + 1], [me > 1, me < num_images()])
  allocate (u(0:n + 1, 0:columns + 1, 0:1)[*], initial(0:n + 1, 0:columns + 1))
  do concurrent(i = 0:n + 1, j = 0:columns + 1)
    initial(i, j) = sin(2 * angle * i) * sin(3 * angle * ((me - 1) * columns + j))
  end do

  do while (watch%all_want_more())
    u(:, :, 0) = initial
    u(:, :, 1) = initial
    sync all
    call watch%start()
    do step = 1, steps
      new = mod(step, 2)
      call relax(u(:, :, new), u(:, :, 1 - new))
      if (me > 1) u(1:n, columns + 1, new)[me - 1] = u(1:n, 1, new)
      if (me < num_images()) u(1:n, 0, new)[me + 1] = u(1:n, columns, new)
      sync images (neighbours)
    end do
    call watch%finish(steps)
    call require(all(abs(u(:, :, mod(steps, 2)) - decay**steps * initial) < 1e-10_real64), 'the mode decayed rightly')
  end do
  call watch%report()

contains

  subroutine relax(next, last)
    real(real64), intent(inout) :: next(0:n + 1, 0:columns + 1)
    real(real64), intent(in) :: last(0:n + 1, 0:columns + 1)
    integer :: i, j
    do j = 1, columns
      do i = 1, n
        next(i, j) = 0.25_real64 * (last(i - 1, j) + last(i + 1, j) + last(i, j - 1) + last(i, j + 1))
      end do
    end do
  end subroutine

end program
