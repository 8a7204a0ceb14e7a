Tries each thing that jitscope needs of this machine. For what does not work, it says what is lost
and how to mend it. It changes no setting.
