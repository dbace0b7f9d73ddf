#%Module
module-whatis {MPI settings from Switchpoint}
set damaged {}
if {[module-info mode load]} {
    # This file may be loaded long after it was written.
    foreach {path sum} [list FILES] {
        if {[catch {exec sha256sum < $path} found] || ![string match $sum* $found]} {
            set damaged $path
        }
    }
}
if {$damaged ne {}} {
    puts stderr "switchpoint: nothing applied: $damaged is damaged or gone: see 'switchpoint doctor'"
} elseif {[module-info mode load]} {
    # statements
} elseif {[module-info mode remove] && [info exists ::env(SWITCHPOINT_TUNING)]} {
    # This file may have changed since it was loaded, so the record of what was
    # loaded says what to undo. On unloading, setenv unsets and unsetenv sets.
    set loaded {}
    if {[info exists ::env(SWITCHPOINT_UNDO)]} {
        foreach pair [split $::env(SWITCHPOINT_UNDO) &] {
            lassign [split $pair =] name escaped
            dict lappend loaded $name [subst -nocommands -novariables [string map {+ { } % {\u00}} $escaped]]
        }
    }
    dict for {name values} $loaded {
        if {![info exists ::env($name)] || $::env($name) ne [lindex $values 0]} {
            continue
        } elseif {[llength $values] > 1} {
            unsetenv $name [lindex $values 1]
        } else {
            setenv $name {}
        }
    }
    setenv SWITCHPOINT_UNDO {}
    setenv SWITCHPOINT_TUNING {}
}
