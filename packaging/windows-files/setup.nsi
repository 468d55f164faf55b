; windows.py defines STAGE, OUT, VERSION, EDITION and KILOBYTES, and perhaps SIGN and BESIDE.
; Only the folders that it made are ever removed. Projects and settings lie elsewhere.

!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
    Target amd64-unicode
!else
    Target x86-unicode
!endif

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define TITLE "Capture Assistant"
!define LISTED "Software\Microsoft\Windows\CurrentVersion\Uninstall\CaptureAssistant"
!define MODEL "CaptureAssistant.Model"
!define WINDOW "-I -m capture_assistant.desktop"
!define MUI_ICON "app.ico"
!define MUI_UNICON "app.ico"

Name "${TITLE} ${VERSION} (${EDITION})"
OutFile "${OUT}"
RequestExecutionLevel admin
ManifestDPIAware true
SetCompressor zlib
AllowSkipFiles off
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${TITLE}"
VIAddVersionKey FileDescription "${TITLE} setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "MIT licence"

!ifdef SIGN
    !finalize '${SIGN} "%1"' = 0
    !uninstfinalize '${SIGN} "%1"' = 0
!endif

!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_UNCONFIRMPAGE_TEXT_TOP "The program will be removed. Projects and settings are kept."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Fail words
    MessageBox MB_ICONSTOP "${words}" /SD IDOK
    SetErrorLevel 2
    Abort
!macroend

!macro RemoveProgram
    ${If} ${FileExists} "$INSTDIR\runtime\edition.txt"
        ${If} ${FileExists} "$INSTDIR\runtime\python311.dll"
            ClearErrors
            FileOpen $0 "$INSTDIR\runtime\python311.dll" a  ; Windows refuses this while it is loaded
            ${If} ${Errors}
                !insertmacro Fail "${TITLE} is running. Close it, and try again."
            ${EndIf}
            FileClose $0
        ${EndIf}
        nsExec::Exec '"$INSTDIR\runtime\python.exe" -I "$INSTDIR\runtime\search_path.py" remove "$INSTDIR\bin"'
        RMDir /r "$INSTDIR\runtime"
        Delete "$INSTDIR\bin\capture-assistant.exe"
        Delete "$INSTDIR\bin\capture-trainer.exe"
        Delete "$INSTDIR\documents\bom.cdx.json"
        Delete "$INSTDIR\documents\copyright"
        Delete "$INSTDIR\documents\third-party-licences.txt"
        RMDir "$INSTDIR\bin"
        RMDir "$INSTDIR\documents"
    ${EndIf}
!macroend

!macro AnnounceChanges
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Function .onInit
    SetRegView 64
    SetShellVarContext all
    ${IfNot} ${AtLeastWin10}
    ${OrIfNot} ${RunningX64}
        !insertmacro Fail "${TITLE} needs Windows 10 or later, with 64 bits."
    ${EndIf}
    ${If} $INSTDIR == ""  ; else /D= gave it
        ReadRegStr $INSTDIR HKLM "${LISTED}" InstallLocation
    ${EndIf}
    ${If} $INSTDIR == ""
        StrCpy $INSTDIR "$PROGRAMFILES64\${TITLE}"
    ${EndIf}
FunctionEnd

Section
    !ifdef BESIDE
        ${IfNot} ${FileExists} "$EXEDIR\${BESIDE}\runtime\edition.txt"
            !insertmacro Fail "The folder ${BESIDE} must lie beside this program."
        ${EndIf}
    !endif
    !insertmacro RemoveProgram
    ${If} ${FileExists} "$INSTDIR\runtime\*"
        !insertmacro Fail "$INSTDIR\runtime is in the way. Remove it, or choose another folder."
    ${EndIf}
    SetOutPath "$INSTDIR\runtime"
    File "${STAGE}/runtime/edition.txt"  ; first, so that an install which is cut short can be repeated
    SetOutPath "$INSTDIR"
    ClearErrors
    !ifdef BESIDE
        AddSize ${KILOBYTES}
        CopyFiles /SILENT "$EXEDIR\${BESIDE}\*" "$INSTDIR"
    !else
        File /r "${STAGE}/*"
    !endif
    ${If} ${Errors}
        !insertmacro Fail "The files could not be written to $INSTDIR. Is the disk full?"
    ${EndIf}
    WriteUninstaller "$INSTDIR\uninstall.exe"
    nsExec::Exec '"$INSTDIR\runtime\python.exe" -I "$INSTDIR\runtime\search_path.py" add "$INSTDIR\bin"'

    CreateShortcut "$SMPROGRAMS\${TITLE}.lnk" "$INSTDIR\runtime\pythonw.exe" "${WINDOW}" "$INSTDIR\runtime\app.ico"
    WriteRegStr HKLM "Software\Classes\.model" "" "${MODEL}"
    WriteRegStr HKLM "Software\Classes\${MODEL}" "" "${TITLE} model"
    WriteRegStr HKLM "Software\Classes\${MODEL}\DefaultIcon" "" "$INSTDIR\runtime\app.ico"
    WriteRegStr HKLM "Software\Classes\${MODEL}\shell\open\command" "" '"$INSTDIR\runtime\pythonw.exe" ${WINDOW} "%1"'

    WriteRegStr HKLM "${LISTED}" DisplayName "${TITLE} (${EDITION})"
    WriteRegStr HKLM "${LISTED}" DisplayVersion "${VERSION}"
    WriteRegStr HKLM "${LISTED}" DisplayIcon "$INSTDIR\runtime\app.ico"
    WriteRegStr HKLM "${LISTED}" InstallLocation "$INSTDIR"
    WriteRegStr HKLM "${LISTED}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKLM "${LISTED}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKLM "${LISTED}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKLM "${LISTED}" NoModify 1
    WriteRegDWORD HKLM "${LISTED}" NoRepair 1
    !insertmacro AnnounceChanges
SectionEnd

Section Uninstall
    SetRegView 64
    SetShellVarContext all
    !insertmacro RemoveProgram
    Delete "$SMPROGRAMS\${TITLE}.lnk"
    ReadRegStr $0 HKLM "Software\Classes\.model" ""
    ${If} $0 == "${MODEL}"
        DeleteRegValue HKLM "Software\Classes\.model" ""
        DeleteRegKey /ifempty HKLM "Software\Classes\.model"
    ${EndIf}
    DeleteRegKey HKLM "Software\Classes\${MODEL}"
    DeleteRegKey HKLM "${LISTED}"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    !insertmacro AnnounceChanges
SectionEnd
