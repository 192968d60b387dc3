! What the checks share: a way to fail, the ring of images, and random numbers that are the same on every image.
module support
  use iso_fortran_env, only: int64, error_unit
  implicit none
  integer(int64) :: seed = 1
  integer(int64), private :: state = 1
contains
  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(a,i0,a,i0,2a)') 'image ', this_image(), ', seed ', seed, ': wrong: ', what
    error stop 1
  end subroutine

  integer function next_image()
    next_image = modulo(this_image(), num_images()) + 1
  end function

  integer function previous_image()
    previous_image = modulo(this_image() - 2, num_images()) + 1
  end function

  ! The section has gaps, so it is copied, and no memory can hold that. None of it is read.
  ! In scenarios.F90, this makes gfortran 16.2 crash at a later coindexed reference.
  subroutine sum_too_many(stat)
    use iso_c_binding, only: c_f_pointer, c_loc
    integer, intent(out) :: stat
    integer, target :: first
    integer, pointer :: endless(:)
    first = 0
    call c_f_pointer(c_loc(first), endless, [2_int64**59])
    call co_sum(endless(::2), stat=stat)
  end subroutine

  subroutine start_drawing()
    state = modulo(seed, 2147483646_int64) + 1
  end subroutine

  integer function draw(least, most)
    integer, intent(in) :: least, most
    state = modulo(state * 48271, 2147483647_int64)
    draw = least + int(modulo(state / 7, int(most - least + 1, int64)))
  end function
end module
