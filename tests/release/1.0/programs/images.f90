! A coarray program: a put, a get, an atomic and a collective.
program images
  use iso_fortran_env, only: atomic_int_kind
  implicit none
  integer :: from_left[*], total, right
  integer(atomic_int_kind) :: visits[*]
  right = modulo(this_image(), num_images()) + 1
  call atomic_define(visits, 0)
  sync all
  from_left[right] = this_image()
  call atomic_add(visits[right], 1)
  sync all
  if (from_left[right] /= this_image() .or. visits /= 1) error stop 1
  total = 1
  call co_sum(total)
  if (total /= num_images()) error stop 2
end program
