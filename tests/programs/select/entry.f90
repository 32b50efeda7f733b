! gfortran puts the code of a procedure and its entries in a function of its own.
program entries
    call first(1)
    call later(2)
end program

subroutine first(i)
    print *, i
    return
entry later(i)
    print *, -i
end subroutine
