module stock
contains
  subroutine Make_Node(n)
    integer, pointer :: cells(:)
    allocate(cells(n))
  end subroutine
end module

subroutine Make_List(n)
  integer, pointer :: cells(:)
  allocate(cells(n))
end subroutine

program shop
  use stock
  integer, pointer :: cells(:)
  do i = 1, 100
    call Make_Node(4)
    call Make_List(4)
    call Make_List(4)
  end do
  do i = 1, 300
    allocate(cells(4))
  end do
end program
