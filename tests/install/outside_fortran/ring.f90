! Each image passes its index on, and the first prints the sum of all.
program ring
  implicit none
  integer :: token[*]
  token[modulo(this_image(), num_images()) + 1] = this_image()
  sync all
  call co_sum(token)
  if (this_image() == 1) print '(i0)', token
end program
