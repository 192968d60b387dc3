! Teams: the odd images and the even ones, and teams within those.
module teams
  use iso_fortran_env
  use support
  implicit none
  private
  public :: check_teams
contains
  subroutine check_teams()
    integer, save :: mark[*]
    type(team_type) :: half, alone
    integer, allocatable :: inner(:)[:]
    integer :: me, n, number, members, total, next, round
    me = this_image()
    n = num_images()
    number = 2 - mod(me, 2)
    members = (n + 2 - number) / 2
    mark = me
    call expect(team_number() == -1, 'the number of the initial team')
    do round = 1, 3
      form team (number, half)
      call expect(team_number(half) == number, 'the number of a team')
      change team (half)
        call expect(this_image() == (me + 1) / 2 .and. num_images() == members, 'indices in a team')
        next = next_image()
        call expect(mark[next] == 2 * next - 2 + number, 'a coindex in a team')
        ! The two teams allocate different sizes, and make different calls.
        allocate (inner(number)[*])
        inner(number)[next] = me
        if (number == 1) sync all
        sync images (*)
        call expect(inner(number) == 2 * previous_image() - 2 + number, 'a coarray of a team')
        total = 1
        call co_sum(total)
        call expect(total == members, 'CO_SUM in a team')
        form team (this_image(), alone)
        change team (alone)
          call expect(num_images() == 1 .and. mark[1] == me, 'a team within a team')
          sync team (half)
        end team
      end team
      call expect(.not. allocated(inner), 'END TEAM deallocates')
      call expect(this_image() == me .and. num_images() == n, 'indices after END TEAM')
    end do
    sync all
    if (me <= 2) mark[members, team=half] = -number
    sync team (half)
    if (me > n - 2) call expect(mark == -number, 'a put with TEAM=')
#if __GNUC__ >= 16
    call check_newer_forms(me, n)
#endif
  contains
#if __GNUC__ >= 16
    subroutine check_newer_forms(me, n)
      integer, intent(in) :: me, n
      type(team_type) :: backwards, whole
      ! Or else gfortran 16 gives the team statements a copy of it.
      integer, volatile :: stat
      character(80) :: message
      sync all
      mark = me
      whole = get_team()
      form team (7, backwards, new_index=n + 1 - me, stat=stat)
      call expect(stat == 0 .and. this_image(backwards) == n + 1 - me, 'NEW_INDEX=')
      change team (backwards, stat=stat)
        call expect(stat == 0 .and. mark[1] == n, 'a coindex after NEW_INDEX=')
        call expect(mark[1, team=whole] == 1 .and. mark[1, team_number=7] == n, 'TEAM= and TEAM_NUMBER=')
        call expect(team_number(get_team(parent_team)) == -1 .and. num_images(7) == n, 'GET_TEAM')
      end team (stat=stat)
      form team (7, backwards, new_index=n + 1, stat=stat, errmsg=message)
      call expect(stat /= 0 .and. index(message, 'NEW_INDEX=') == 1, 'a NEW_INDEX= that is too large')
    end subroutine
#endif
  end subroutine
end module
